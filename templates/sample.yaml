apiVersion: example.com/v1alpha1
kind: Greeting
metadata:
  name: hello
spec:
  who: world
