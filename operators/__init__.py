"""The one API: a module for each area, which declares its operators and names their workflows."""
