"""Tools that hold a dataset against a robot. None of them needs torch or MuJoCo."""
