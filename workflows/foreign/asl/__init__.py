"""AWS Step Functions definitions, in the Amazon States Language."""
