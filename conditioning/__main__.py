import sys

from conditioning.cli.main import main

sys.exit(main())
