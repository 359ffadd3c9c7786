"""A Collada file and an FBX 6.1 file, each of an arm that bends and smiles."""

from tests.support.fbx_files import SECOND
from tests.support.gltf_files import image_file


def source(name, values, stride=1, kind="float"):
    words = values.split()
    return f"""<source id="{name}"><{kind}_array id="{name}-a" count="{len(words)}">{values}</{kind}_array>
      <technique_common><accessor source="#{name}-a" count="{len(words) // stride}" stride="{stride}"/>
      </technique_common></source>"""


def animation(name, target, times, values, stride=1, kind="LINEAR", handles=None):
    arrays = {"INPUT": source(f"{name}-INPUT", times), "OUTPUT": source(f"{name}-OUTPUT", values, stride)}
    arrays["INTERPOLATION"] = source(f"{name}-INTERPOLATION", f"{kind} " * len(times.split()), kind="Name")
    for side, given in zip(("IN_TANGENT", "OUT_TANGENT"), handles or (), strict=False):
        arrays[side] = source(f"{name}-{side}", given, 2)
    inputs = "".join(f'<input semantic="{key}" source="#{name}-{key}"/>' for key in arrays)
    return f"""<animation id="{name}">{"".join(arrays.values())}<sampler id="{name}-s">{inputs}</sampler>
      <channel source="#{name}-s" target="{target}"/></animation>"""


def geometry(name, points, more=""):
    return f"""<geometry id="{name}" name="{name}"><mesh>{source(f"{name}-p", points, 3)}
      <vertices id="{name}-v"><input semantic="POSITION" source="#{name}-p"/></vertices>
      {more}</mesh></geometry>"""


FACES = f"""{source("uv", "0 0 1 0.25", 2)}<polylist material="cloth" count="1">
  <input semantic="VERTEX" source="#arm-v" offset="0"/><input semantic="TEXCOORD" source="#uv" offset="1"/>
  <vcount>4</vcount><p>0 0 1 1 2 1 3 0</p></polylist>"""
BINDS = "1 0 0 0 0 1 0 0 0 0 1 -100 0 0 0 1  1 0 0 -100 0 1 0 0 0 0 1 -100 0 0 0 1"

# In centimetres, with Z up. The elbow is 1 m along X from the hip, and the far edge 1 m beyond it.
DAE = f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<library_images><image id="red"><data>{image_file().hex()}</data></image></library_images>
<library_effects><effect id="fx"><profile_COMMON><technique sid="t"><phong>
  <diffuse><texture texture="red" texcoord="UV"/></diffuse><shininess><float>20</float></shininess>
</phong></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m" name="Cloth"><instance_effect url="#fx"/></material></library_materials>
<library_geometries>
{geometry("arm", "0 0 0 200 0 0 200 0 10 0 0 10", FACES)}
{geometry("smile", "0 -50 0 200 0 0 200 0 10 0 0 10")}
</library_geometries>
<library_controllers>
<controller id="morph"><morph source="#arm" method="NORMALIZED">
  {source("shapes", "smile", kind="IDREF")}{source("shares", "0")}
  <targets><input semantic="MORPH_TARGET" source="#shapes"/><input semantic="MORPH_WEIGHT" source="#shares"/>
  </targets></morph></controller>
<controller id="skin"><skin source="#morph">
  <bind_shape_matrix>1 0 0 0 0 1 0 0 0 0 1 100 0 0 0 1</bind_shape_matrix>
  {source("names", "a b", kind="Name")}{source("binds", BINDS, 16)}{source("weights", "1")}
  <joints><input semantic="JOINT" source="#names"/><input semantic="INV_BIND_MATRIX" source="#binds"/>
  </joints>
  <vertex_weights count="4"><input semantic="JOINT" source="#names" offset="0"/>
  <input semantic="WEIGHT" source="#weights" offset="1"/><vcount>1 1 1 1</vcount><v>0 0 1 0 1 0 0 0</v>
  </vertex_weights></skin></controller>
</library_controllers>
<library_animations>
{animation("bend", "elbow/turn.ANGLE", "0 1", "0 90")}
{animation("grin", "shares(0)", "2 3", "0 1", kind="BEZIER", handles=("2 0 2.66667 1", "2.33333 0 3 1"))}
</library_animations>
<library_animation_clips>
  <animation_clip name="Bend" start="0" end="1"><instance_animation url="#bend"/></animation_clip>
  <animation_clip name="Grin" start="2" end="3"><instance_animation url="#grin"/></animation_clip>
</library_animation_clips>
<library_visual_scenes><visual_scene id="scene">
  <node id="hip" sid="a" name="Hüfte" type="JOINT"><matrix>1 0 0 0 0 1 0 0 0 0 1 100 0 0 0 1</matrix>
    <node id="elbow" sid="b" name="elbow" type="JOINT">
      <translate>100 0 0</translate><rotate sid="turn">0 0 1 0</rotate></node></node>
  <node id="body" name="body"><instance_controller url="#skin"><skeleton>#hip</skeleton>
    <bind_material><technique_common><instance_material symbol="cloth" target="#m"/></technique_common>
    </bind_material></instance_controller></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>
"""

# The same arm, with Y up.
FBX_6 = f"""; FBX 6.1.0 project file
FBXHeaderExtension:  {{
    FBXVersion: 6100
}}
Objects:  {{
    Model: "Model::Hüfte", "LimbNode" {{
        Properties60:  {{
            Property: "Lcl Translation", "Lcl Translation", "A+",0,100,0
        }}
    }}
    Model: "Model::elbow", "LimbNode" {{
        Properties60:  {{
            Property: "Lcl Translation", "Lcl Translation", "A+",100,0,0
        }}
    }}
    Model: "Model::body", "Mesh" {{
        Properties60:  {{
            Property: "smile", "Number", "A+",0
        }}
        Vertices: 0,100,0,200,100,0,200,110,0
        ,0,110,0
        PolygonVertexIndex: 0,1,2,-4
        Shape: "smile" {{
            Indexes: 0
            Vertices: 0,0,50
        }}
    }}
    Material: "Material::Cloth", "" {{
        Properties60:  {{
            Property: "DiffuseColor", "ColorRGB", "",1,0,0
        }}
    }}
    Deformer: "Deformer::Skin", "Skin" {{
    }}
    Deformer: "SubDeformer::near", "Cluster" {{
        Indexes: 0,3
        Weights: 1,1
        Transform: 1,0,0,0,0,1,0,0,0,0,1,0,0,-100,0,1
        TransformLink: 1,0,0,0,0,1,0,0,0,0,1,0,0,100,0,1
    }}
    Deformer: "SubDeformer::far", "Cluster" {{
        Indexes: 1,2
        Weights: 1,1
        Transform: 1,0,0,0,0,1,0,0,0,0,1,0,-100,-100,0,1
        TransformLink: 1,0,0,0,0,1,0,0,0,0,1,0,100,100,0,1
    }}
    GlobalSettings:  {{
        Properties60:  {{
            Property: "UnitScaleFactor", "double", "",1
        }}
    }}
}}
Takes:  {{
    Take: "Bend" {{
        LocalTime: 0,{SECOND}
        Model: "Model::elbow" {{
            Channel: "Transform" {{
                Channel: "R" {{
                    Channel: "Y" {{
                        Default: 0
                        KeyVer: 4005
                        KeyCount: 2
                        Key: 0,0,L,{SECOND},90,L
                    }}
                }}
            }}
        }}
    }}
    Take: "Grin" {{
        LocalTime: {2 * SECOND},{3 * SECOND}
        Model: "Model::body" {{
            Channel: "smile" {{
                Default: 0
                KeyVer: 4005
                KeyCount: 2
                Key: {2 * SECOND},0,U,s,0,0,n,{3 * SECOND},100,U,s,0,0,n
            }}
        }}
    }}
}}
Connections:  {{
    Connect: "OO", "Model::Hüfte", "Model::Scene"
    Connect: "OO", "Model::elbow", "Model::Hüfte"
    Connect: "OO", "Model::body", "Model::Scene"
    Connect: "OO", "Material::Cloth", "Model::body"
    Connect: "OO", "Deformer::Skin", "Model::body"
    Connect: "OO", "SubDeformer::near", "Deformer::Skin"
    Connect: "OO", "SubDeformer::far", "Deformer::Skin"
    Connect: "OO", "Model::Hüfte", "SubDeformer::near"
    Connect: "OO", "Model::elbow", "SubDeformer::far"
}}
"""
