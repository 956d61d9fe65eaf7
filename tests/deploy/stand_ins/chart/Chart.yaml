---
apiVersion: v2
name: magnum
description: The values of OpenStack-Helm's Magnum chart that the overlay meets
version: 0.0.0
