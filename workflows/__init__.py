"""What each operator does, in a package for each area: read the scene, run a job, write the result."""
