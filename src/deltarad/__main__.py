from deltarad.cli import main

main()
