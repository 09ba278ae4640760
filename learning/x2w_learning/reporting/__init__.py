"""The page of `x2w report`: success, takeovers and failures, round by round. Nothing here imports torch."""
