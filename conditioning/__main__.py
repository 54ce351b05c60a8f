import sys

from conditioning.cli import main

sys.exit(main())
