"""From a neutral head to a rigged one."""
