"""The task `laundry`: drive to a basket, bend, pick up a garment, carry it to a washer and put it in."""
