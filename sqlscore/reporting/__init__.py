"""The model report, as a page, a workbook or single charts."""
