"""Projects: which stores are in use in a folder, and how their answers become one."""
