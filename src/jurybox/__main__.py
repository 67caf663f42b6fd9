from jurybox.cli import main

main()
