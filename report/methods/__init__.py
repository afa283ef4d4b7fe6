"""The paragraph on the methods of each type of result, which is true of the settings and data of that run."""
