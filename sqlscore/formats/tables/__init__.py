"""Points tables in CSV files and workbooks, read as cards."""
