"""What any part may need of the system: files, tables, the terminal and users' code."""
