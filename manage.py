#!/usr/bin/env python
from humanlike_site.cli import main

if __name__ == "__main__":
    main()
