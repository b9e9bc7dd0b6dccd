"""From a table or a matrix file to the numbers that selection works on."""
