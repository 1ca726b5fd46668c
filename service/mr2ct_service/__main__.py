"""`python -m mr2ct_service` is the `mr2ct` command."""

import sys

from mr2ct_service.cli import main

if __name__ == "__main__":
    sys.exit(main())
