import sys

from engine_plugin.cli import main

sys.exit(main())
