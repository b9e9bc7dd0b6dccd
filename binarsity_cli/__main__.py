"""Entry point of `python -m binarsity_cli`."""

from binarsity_cli.cli.main import main

if __name__ == "__main__":
    main()
