from django.db import migrations, models


def copy_tools(apps, schema_editor):
    Approval, Step = (apps.get_model("agents", name) for name in ("Approval", "Step"))
    steps = Step.objects.filter(pk=models.OuterRef("step")).order_by()
    Approval.objects.update(tool=models.Subquery(steps.values("tool")))


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0014_answers_to_questions'),
    ]

    operations = [
        migrations.AddField(
            model_name='approval',
            name='tool',
            field=models.CharField(default='', max_length=60),
            preserve_default=False,
        ),
        migrations.AddIndex(
            model_name='approval',
            index=models.Index(fields=['tool', 'id'], name='approval_tool'),
        ),
        migrations.RunPython(copy_tools, migrations.RunPython.noop),
    ]
