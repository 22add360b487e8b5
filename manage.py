#!/usr/bin/env python3
from opsconsole.cli import main

if __name__ == "__main__":
    main()
