"""The asynchronous client. hack/generate makes `execbay.sync` from it."""
