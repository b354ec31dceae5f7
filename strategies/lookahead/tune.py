T = dict(fine=3.5, coarse=200, sites=450, ways=9, period=0.5, long=10800, short=2400, nlong=2, nshort=8, memory=20,
  wait=0.1, lag=1.0, end=0.0, shy=0.005, hind=1.0, busy=300, bias=0.0, every=1, keep=0.0, drop=0.0, own=0.0, hold=0.0, mile=0.0, endmove=0.0, mlong=20, slow=0.0)
