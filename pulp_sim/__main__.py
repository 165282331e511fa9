from pulp_sim.cli.command import main

if __name__ == "__main__":
    main()
