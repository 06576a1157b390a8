# The vendor's tests need the device on the desk.
exclude:
  - src/vendor
