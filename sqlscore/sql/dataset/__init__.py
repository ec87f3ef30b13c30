"""The modelling table: rows, outcomes from monthly performance, and features as they stood on each row's date."""
