from benchwatch.cli import main

main()
