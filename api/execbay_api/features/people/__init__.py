"""What an account's members manage of its access: sessions, keys and passwords."""
