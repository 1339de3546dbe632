"""Runs code in Jupyter kernels, inside a workspace. The API's features/kernels is its only client.

A connection carries one request, a line of JSON, and then the replies, each a line too. An empty line says
that the work goes on. Images outlive releases, so a later API must still speak this.
"""
