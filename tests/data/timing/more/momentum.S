	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,4096
	addi	a5,a4,-1097
	add	a5,a1,a5
	div	a5,a5,a1
	addi	a4,a4,-1096
	mul	a0,a5,a0
	add	a5,a5,a0
	ble	a5,a4,.L2
	mv	a5,a4
.L2:
	li	a4,36864
	add	a4,a2,a4
	flw	ft8,1136(a4)
	flw	ft9,1140(a4)
	bge	a0,a5,.L1
	slli	a0,a0,2
	add	a6,a2,a0
	slli	a5,a5,2
	li	a0,24576
	li	a1,12288
	add	a2,a2,a5
	li	a7,3
	addi	a0,a0,-576
	addi	a1,a1,-288
.L4:
	mv	a5,a6
.L5:
	add	a4,a5,a0
	add	a3,a5,a1
	flw	ft4,0(a3)
	flw	ft3,0(a4)
	addi	a5,a5,4
	fmadd.s	ft3,ft3,ft8,ft4
	fsw	ft3,0(a4)
	flw	ft4,-4(a5)
	fnmsub.s	ft3,ft3,ft9,ft4
	fsw	ft3,-4(a5)
	bne	a5,a2,.L5
	addi	a7,a7,-1
	bne	a7,zero,.L4
.L1:
	ret
	.size	kernel, .-kernel
