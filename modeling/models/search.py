"""Files that were tagged without joining a collection, and search by sound."""

from django.db import models

from annotation.models import Collection
from jobs.portable import OrderedJSONField


class TaggedFile(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="tagged_files")
    name = models.TextField()
    folder = models.TextField(help_text="Where in storage its clips are.")
    result = OrderedJSONField(null=True, help_text="As `describe_file` gives it; null until then.")
    created = models.DateTimeField(auto_now_add=True)

    @property
    def upload_path(self) -> str:
        return f"{self.folder}/upload"

    def clip_path(self, number: int) -> str:
        return f"{self.folder}/{number}.mp3"


class SoundSearch(models.Model):
    """The CLAP encoder by which words that are no tag are matched to a collection's sound."""

    collection = models.OneToOneField(Collection, models.CASCADE, related_name="+")
    encoder = models.TextField(help_text="A Hugging Face name, or a folder.")
    version = models.CharField(max_length=50, help_text="A digest of its weights.")

    @property
    def group(self) -> str:
        """That of the clips' embeddings in the cache of features."""
        return f"encoder:{self.version}"

    @property
    def file_name(self) -> str:
        """Where in storage its text model is. Collections share it."""
        return f"weights/clap-text-{self.version}.safetensors"
