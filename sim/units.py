KT = 1852 / 3600  # m/s
NM = 1852.0  # m
MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0  # s
