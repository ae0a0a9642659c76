import lib

lib.straight(2)
