web: sayso run
