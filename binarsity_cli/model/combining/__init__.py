"""The product of log-link models as one model: their scores add up, so their terms do."""
