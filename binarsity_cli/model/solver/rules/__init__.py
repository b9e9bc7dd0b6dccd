"""Rules over two or three columns: more columns of the same lasso, listed only once they are needed."""
