from sentally.cli import main

main()
