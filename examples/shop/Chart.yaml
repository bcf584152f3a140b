apiVersion: v2
name: shop
description: Three services that call each other. front calls api, api calls store, and store reads a ConfigMap through the API.
version: 0.1.0
