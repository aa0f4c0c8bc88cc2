"""The checks of `watchbill doctor`. None changes the data, or sends anything to a person."""
