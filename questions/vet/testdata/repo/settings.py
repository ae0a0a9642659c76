import datetime as dt

STARTED = dt.date.today()
