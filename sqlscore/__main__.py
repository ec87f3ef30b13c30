from sqlscore.cli import main

main()
