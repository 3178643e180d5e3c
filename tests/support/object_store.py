"""An S3 server on loopback, and settings under which nothing looks for credentials anywhere else."""

import boto3
from moto.server import ThreadedMotoServer

KEY, SECRET = "dummy-key-id", "dummy-secret-key"


class Store:
    def __init__(self):
        self._server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._server.start()
        self.host = f"127.0.0.1:{self._server.get_host_and_port()[1]}"
        self.url = f"http://{self.host}"
        self.variables = {
            "no_proxy": "127.0.0.1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_S3_ENDPOINT": self.host,
            "AWS_HTTPS": "NO",
            "AWS_VIRTUAL_HOSTING": "FALSE",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CPL_AWS_EC2_API_ROOT_URL": self.url,
            # Google's XML API is S3's.
            "GS_ACCESS_KEY_ID": KEY,
            "GS_SECRET_ACCESS_KEY": SECRET,
            "CPL_GS_ENDPOINT": f"{self.url}/",
            "CPL_GCE_SKIP": "YES",
        }

    def bucket(self, name):
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
        return boto3.resource("s3", "us-east-1", endpoint_url=self.url, **keys).create_bucket(Bucket=name)

    def stop(self):
        self._server.stop()
