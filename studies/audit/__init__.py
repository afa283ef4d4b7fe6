"""Does a costly call help, and can you learn when to make it?"""
