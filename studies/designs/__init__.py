"""Reading data of any design into the tables that commands work on."""
