apiVersion: example.com/v1
kind: WebApp
metadata:
  name: shop
spec:
  image: registry.example.com/shop:1.0
  host: shop.example.com
