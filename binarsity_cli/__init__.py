"""Readable step models, column subset selection and kernel quadrature."""
