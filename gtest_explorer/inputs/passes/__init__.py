"""The result cache: what each test process read when it passed, here and on other machines."""
