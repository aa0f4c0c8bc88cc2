web: exec env WATCHBILL_HOST=0.0.0.0 python -m bot serve
