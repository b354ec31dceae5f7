"""The version of DDS."""

VERSION = "0.2.0"
