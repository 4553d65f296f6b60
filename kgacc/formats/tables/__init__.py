"""Rows under a header: text, workbooks and Parquet."""
